"""Reading and writing files."""

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".xlsx")
NETWORK_ENDINGS = (*TABLE_ENDINGS, ".graphml")
PICTURE_ENDINGS = (".svg", ".png", ".pdf")
