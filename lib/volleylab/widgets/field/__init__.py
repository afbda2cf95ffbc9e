"""The Fields page: Smith's layer-1 study, live."""
