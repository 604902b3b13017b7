"""Request handlers. Each returns a status code and a body."""

from desk import tickets

STATUSES = ("open", "waiting", "closed")


def _error(message):
    return 400, {"error": message}


def _as_json(row):
    ticket_id, subject, status = row
    return {"id": ticket_id, "subject": subject, "status": status}


def create_ticket(db, user, body):
    subject = body.get("subject", "").strip()
    if not subject:
        return _error("a subject is required")
    ticket_id = tickets.create(db, user.team_id, subject, body.get("labels", ()))
    return 201, {"id": ticket_id}


def list_tickets(db, user, query):
    status = query.get("status")
    if status is not None and status not in STATUSES:
        return _error("unknown status")
    try:
        page = int(query.get("page", "1"))
    except ValueError:
        return _error("page must be a number")
    if not 1 <= page <= 10_000:
        return _error("page is out of range")
    rows = tickets.search(db, user.team_id, status, label=query.get("label"), page=page)
    return 200, {"page": page, "tickets": [_as_json(row) for row in rows]}
