"""Records from Excel and OpenDocument workbooks.

`xlsx`, `xls` and `ods` each give the `sheets` of one kind of file, with the text that `cells`
makes of their values. `reader` chooses the sheet.
"""
