"""Payne: a shutdown gate for datasets.

The public interface is the ``payne`` command with its files and JSON. Every module in this
package is private and may change.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
