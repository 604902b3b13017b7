"""The book pages."""

from catalog.params import parse_listing

FIELDS = ("id", "title", "year", "pages")

SCHEMA = """
CREATE TABLE books (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    year INTEGER,
    pages INTEGER NOT NULL
);
"""


def get_book(db, book_id):
    row = db.execute(
        "SELECT id, title, year, pages FROM books WHERE id = ?", (book_id,)
    ).fetchone()
    return None if row is None else dict(zip(FIELDS, row))


def list_books(db, query):
    listing = parse_listing(query, FIELDS)
    rows = db.execute(
        "SELECT id, title, year, pages FROM books ORDER BY id LIMIT ?",
        (listing.limit,),
    )
    return [dict(zip(FIELDS, row)) for row in rows]
