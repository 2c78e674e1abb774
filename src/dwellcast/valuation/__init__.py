"""The value of any home, from the sales of others and its own.

    log price = region's index + traits + local effects + trees' correction + noise

`market` has the first two terms, `kriging` the third and `trees` the fourth. `model` puts them together.
"""
