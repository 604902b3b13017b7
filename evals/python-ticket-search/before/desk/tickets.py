"""Ticket storage."""

SCHEMA = """
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    team_id INTEGER NOT NULL,
    subject TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open'
);
CREATE TABLE labels (ticket_id INTEGER NOT NULL, label TEXT NOT NULL);
"""


def create(db, team_id, subject, labels=()):
    with db:
        cursor = db.execute(
            "INSERT INTO tickets (team_id, subject) VALUES (?, ?)", (team_id, subject)
        )
        pairs = [(cursor.lastrowid, label) for label in labels]
        db.executemany("INSERT INTO labels VALUES (?, ?)", pairs)
    return cursor.lastrowid


def search(db, team_id, status=None):
    clauses = ["team_id = ?"]
    params = [team_id]
    if status:
        clauses.append("status = ?")
        params.append(status)
    sql = "SELECT id, subject, status FROM tickets WHERE " + " AND ".join(clauses)
    return db.execute(sql + " ORDER BY id DESC", params).fetchall()
