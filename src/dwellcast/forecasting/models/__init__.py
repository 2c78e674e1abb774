"""The models. `registry` names them, and one contract suite tests them all."""
