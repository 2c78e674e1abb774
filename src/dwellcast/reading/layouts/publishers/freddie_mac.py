"""The Freddie Mac House Price Index: the nation, its states and its metros in one file."""

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, text

INDEX = Publisher(
    signature="year month geotype geoname indexnsa",
    layout=Layout(
        name="Freddie Mac House Price Index",
        roles={
            "date": text("year") + "M" + text("month"),
            "region": text("geoname").str.replace(r",? ([A-Z]{2}(-[A-Z]{2})*)$", ", ${1}"),
            "code": "geocode",
            "total": among("geotype", "US"),
            "price": "indexnsa",
        },
        defaults={"geotype": ("CBSA", "State")},
        currency="index",
        notes=("the index is not seasonally adjusted",),
    ),
)
