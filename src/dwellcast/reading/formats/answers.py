"""The XML in which Korea's public data services answer."""

from dataclasses import replace
from xml.etree import ElementTree

import polars as pl

from dwellcast.reading.formats.sheet import Page, Sheet, from_frame
from dwellcast.reading.refusals import Unrecognised


def from_xml(content: bytes, name: str, title: str) -> Sheet:
    """The `item` elements, one to a row."""
    try:
        root = ElementTree.fromstring(content)
        items = [{field.tag: field.text for field in item} for item in root.iter("item")]
        number, total = (int(root.findtext(f".//{tag}") or 0) for tag in ("pageNo", "totalCount"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Unrecognised(name, f"is a web page or broken XML, not a table ({error})") from error
    if not any(items):
        said = root.findtext(".//returnAuthMsg") or root.findtext(".//resultMsg")
        raise Unrecognised(name, "holds no <item> of data" + (f"; the service said: {said}" if said else ""))
    sheet = from_frame(pl.LazyFrame(items, schema={tag: pl.String for item in items for tag in item}), name, title)
    return replace(sheet, page=Page(number=number, rows=len(items), total=total)) if total > len(items) else sheet
