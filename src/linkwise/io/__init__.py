"""Reading and writing files."""

TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".xlsx")
NETWORK_ENDINGS = (*TABLE_ENDINGS, ".graphml")
PICTURE_ENDINGS = (".svg", ".png", ".pdf")
PAGE_ENDINGS = (".html", ".htm")
WORD2VEC_ENDINGS = (".emb", ".vec", ".w2v", ".txt")
