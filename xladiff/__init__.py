"""Did this tensor compiler give exactly the right bits?"""

__version__ = "0.1.0"
