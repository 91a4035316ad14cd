"""The reviewer's pages: server-drawn HTML and plain forms, over the same decisions and lookups as the API."""
