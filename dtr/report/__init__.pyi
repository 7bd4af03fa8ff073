from . import plot as plot
from .formats import as_html as as_html
from .formats import as_text as as_text
from .formats import export as export
from .formats import renderable as renderable
