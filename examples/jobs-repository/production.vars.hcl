database_host = "db.internal"
workers       = 1
