"""Small folders in the shapes that intrusive-thoughts wrote."""

import json
from pathlib import Path

TOKEN = "plain-words-that-no-pattern-knows"
PRIVATE_MESSAGE = "the biopsy is on thursday"


def write(folder, name, content):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def result(timestamp="2026-06-02T03:20:00+02:00", **changes):
    row = {"mood": "night", "thought_id": "whittle", "summary": "Carved a parser", "energy": "high"}
    return {"timestamp": timestamp, **row, "vibe": "positive", **changes}


def episode(row_id, content, **changes):
    return {"id": row_id, "timestamp": 1780400000.5, "content": content, "importance": 0.8, **changes}


def logged(row_id, content, **changes):
    row = {"id": row_id, "timestamp": "2026-06-02T03:21:00.5", "type": "action", "content": content}
    return json.dumps({**row, "outcome": "pending", "tags": [], "related_to": [], **changes})


def buffered(row_id, content, expires="2026-06-12T09:00:00", **changes):
    return {"id": row_id, "created": "2026-06-01T09:00:00", "expires": expires, "content": content, **changes}


def pools(night=(), day=()):
    return {"moods": {"night": {"thoughts": [*night]}, "day": {"thoughts": [*day]}}}


def thought(thought_id, prompt, weight=2):
    return {"id": thought_id, "weight": weight, "prompt": prompt}


FILES = {
    "config.json": {
        "human": {"timezone": "Europe/Oslo", "telegram_target": "4242"},
        "agent": {"name": "Sprocket"},
        "integrations": {
            "moltbook": {"enabled": False},
            "telegram": {"enabled": True, "token": TOKEN},
            "weather": {"location": "Tromsø"},
        },
        "system": {"dashboard_port": 3200},
        "scheduling": {"morning_mood_time": "07:30", "night_sessions": ["02:00", "23:30", "07:45"]},
    },
    "moods.json": {
        "base_moods": [{"id": "cozy", "weight": 6}, {"id": "Wistful", "emoji": "🍂", "weight": 1}],
        "weather_influence": {"clear/sunny": {"boost": ["wistful"], "dampen": []}},
        "news_influence": {"boring_day": {"boost": [], "dampen": ["wistful"]}},
        "day_of_week": {"multipliers": {"monday": {"vibe": "slow", "wistful": 1.5, "cozy": 0.6}}},
    },
    "thoughts.json": pools(
        night=[thought("whittle", "Carve a small parser.", 9), thought("gadget", "Install a gadget.")],
        day=[thought("whittle", "Carve a small parser.", 3), thought("moltbook-wave", "Wave at the others.")],
    ),
    "history.json": [
        result(shipped=True, skills_used=["git"]),
        result("2026-06-02T14:00:00Z", mood="day", summary=f"Rotated {TOKEN}", energy="low", vibe="mixed"),
    ],
    "mood_history.json": {"history": [{"date": "2026-06-01", "mood": "cozy"}]},
    "mood_patterns.md": "# Log\n\n## 2026-06-02\n\n**Mood:** wistful\n**Energy:** 1\n",
    "human_mood.json": {"current": {"mood": "stressed", "raw_message": PRIVATE_MESSAGE}},
    "memory_store/episodic.json": [episode("e1", "The kiln needs a new thermostat")],
    "memory_store/working.json": [
        episode("e1", "The kiln needs a new thermostat"),
        episode("e2", "Glaze ran"),
    ],
    "memory_store/semantic.json": [episode("s1", "the", category="pattern")],
    "memory_store/procedural.json": [
        {"id": "p1", "timestamp": 1780400000, "action": "sand", "outcome": "fine"}
    ],
    "trust_store/trust_data.json": {"trust_level": 0.45, "action_categories": {"messaging": {"trust": 0.8}}},
    "wal/wal-2026-06.json": "\n".join(
        [
            logged("w1", "Fire the kiln"),
            logged(
                "w2", "Changed w1: failure", outcome="success", tags=["outcome_update"], related_to=["w1"]
            ),
        ]
    ),
    "buffer/working_buffer.json": {
        "active_items": [buffered("b1", "Order clay"), buffered("b2", "Sweep", "2026-06-03T09:00:00")],
        "completed": [buffered("b3", "Oil the wheel", completed_at="2026-06-02T09:00:00")],
        "expired": [buffered("b4", "Wedge the clay")],
    },
    "journal/2026-06-02.md": "A **quiet** night at the wheel.\n",
    "achievements_earned.json": {"earned": [{"id": "steady_hand", "earned_at": "2026-06-02T03:22:00"}]},
}


def old_install(folder):
    for name, content in FILES.items():
        write(folder, name, content)
    return folder


def contents_of(folder):
    """Every file and folder under it."""
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}
