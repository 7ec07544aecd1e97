"""The morning ritual: once a day, however often it is asked for."""

from mind.day import mood
from mind.day.drift import update_drift
from mind.day.schedule import ensure_plan
from mind.life import Life
from storage.tables.days import DAYS, Day


def is_due(life: Life) -> bool:
    with life.database.lease() as db:
        day = DAYS.get(db, life.today())
    return day is None or day.ritual_at is None


def hold(life: Life, signs: mood.Signs) -> Day:
    with life.database.lease() as db:
        day = mood.todays(life, db)
        if day.ritual_at is None:
            redrawn = mood.draw_day(life, db, day.day, signs, day.roll)
            if redrawn.mood == day.mood:
                redrawn.flavour = day.flavour
            redrawn.ritual_at = life.now()
            DAYS.save(db, redrawn)
            update_drift(life, db)
            day = mood.todays(life, db)
        ensure_plan(life, db, day)
    return day
