from .api.inspect import inspect as inspect
from .api.inspect import read as read
from .data.calendar import Frequency as Frequency
from .data.panel import Panel as Panel
from .data.sales import Sales as Sales
from .errors import DwellcastError as DwellcastError
from .reading.account import Reading as Reading
