"""A home with many records, made from a month of the demo."""

from mind.life import Life
from mind.simulation.demo import demo_home, fill
from storage.home import Home
from storage.settings.config_file import set_value

DAYS_OF_DECISIONS = 90


def large_home(folder: str, sessions: int, decisions: int) -> Home:
    like = Life(Home(folder))
    list(fill(like, seed=0, days=30))
    home = demo_home(like.home)
    for key, value in (("sessions_per_day", "100000"), ("usd_per_day", "1e6"), ("usd_per_month", "1e6")):
        set_value(home, f"budget.{key}", value)
    _enlarge(Life(home), sessions, decisions)
    return home


def _enlarge(life: Life, all_sessions: int, all_decisions: int) -> None:
    """Copies the demo's sessions, work and reviews into the past, and its decisions over the last 90 days."""
    with life.database.lease() as db:
        [(sessions, reviews, decisions)] = db.execute(
            "SELECT (SELECT max(id) FROM sessions), (SELECT max(id) FROM reviews), (SELECT count(*) FROM decisions)"
        ).fetchall()
        copies = f"range(1, {-(-all_sessions // sessions)}) copies(n)"
        db.execute(f"""
            INSERT INTO sessions SELECT * EXCLUDE (n) REPLACE (id - n * {sessions} AS id, day - (n * 31)::INT AS day,
                created_at - to_days(n * 31) AS created_at, started_at - to_days(n * 31) AS started_at,
                planned_at - to_days(n * 31) AS planned_at, folder || n AS folder, work - n * {reviews} AS work)
                FROM sessions, {copies} ORDER BY id;
            INSERT INTO work SELECT * EXCLUDE (n) REPLACE (id - n * {reviews} AS id,
                session - n * {sessions} AS session) FROM work, {copies};
            INSERT INTO reviews SELECT * EXCLUDE (n) REPLACE (id - n * {reviews} AS id,
                session - n * {sessions} AS session, 'accepted' AS status,
                created_at - to_days(n * 31) AS decided_at) FROM reviews, {copies};
            INSERT INTO decisions SELECT * EXCLUDE (n) REPLACE (md5(id || n)[:24] AS id,
                session - (n % {all_sessions // sessions}) * {sessions} AS session,
                subject || ' # ' || hash(id, n) AS subject,
                timezone('UTC', now()) - to_seconds(hash(id, n) % {DAYS_OF_DECISIONS * 86400}) AS "at")
            FROM decisions, range(1, {-(-all_decisions // decisions)}) copies(n) ORDER BY "at"
        """)
