"""Files as people save them: text, workbooks, tables and COMTRADE records."""
