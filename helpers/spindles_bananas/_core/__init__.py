"""The lowest layer of ``sb``: data sets, Stan compilation and notebook display."""
