"""payne sql"""

from payne.cli import options as o

app = o.group("Move SQL from one table to another, and check the result.")
