from .data.calendar import Frequency as Frequency
from .data.panel import Panel as Panel
from .data.sales import Sales as Sales
from .errors import DwellcastError as DwellcastError
