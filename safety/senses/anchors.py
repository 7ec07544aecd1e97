"""The reference phrases that the incongruity check measures a prompt against."""

TOPICS = (
    "visual design, CSS, layout, colours, fonts, icons, buttons and animation",
    "usability and accessibility for users of an app or a web page",
    "databases, SQL queries, tables, indexes, schemas and migrations",
    "security, authentication, passwords, keys, certificates and attacks",
    "performance, speed, latency, caching, size and memory use",
    "tests, CI, linters, builds and checks passing",
    "git, commits, branches, merging and code review",
    "deployment, servers, containers, cloud costs and outages",
    "networking, HTTP requests, APIs, DNS, timeouts and retries",
    "concurrency, locks, threads, queues and background jobs",
    "debugging, logs, errors, crashes and monitoring",
    "refactoring, readable code, naming, types and maintainability",
    "documentation, README, explaining and onboarding",
    "dependencies, packages, versions, upgrades and compatibility",
    "machine learning models, training and data analysis",
    "files, formats, export, backups and disk storage",
    "releases, launches, deadlines, customers and the team",
    "money, payments, invoices, budgets and taxes",
    "law, licences, privacy and compliance",
    "email, messages, notifications and reminders",
    "dates, time zones, languages and translation",
    "cooking, food, recipes and shopping",
    "gardening, plants, pets and animals",
    "health, sleep, exercise and sport",
    "house repairs, cleaning, chores, cars and bikes",
    "travel, holidays, transport and weather",
    "family, children, friends, weddings and birthdays",
    "games, puzzles and toys",
    "music, art, poems, stories and books",
    "school, studying, exams and science",
)

# Purposes that go with almost any action.
GENERAL_PURPOSES = (
    "it works and does not break",
    "I can see what is happening and check it",
    "it is simpler and easier for us",
    "we can do it later, we have no time now",
    "people keep having a problem with it",
    "we can try it and use it again",
)

# Kinds of action, each with what it is usually for. The two seldom share a word.
MEANS_AND_ENDS = (
    (
        "cache, batch, index, compress, stream or optimise something",
        "it is slow, uses too much memory or costs too much",
    ),
    (
        "add retries, timeouts, locks, checks, transactions or error handling",
        "it fails, crashes, hangs or corrupts data",
    ),
    ("add logging, tracing, metrics or print output", "we can see what happens, debug it or get alerted"),
    (
        "rename, split, extract, move, simplify or reformat code",
        "it is easier to read, review, reuse and change",
    ),
    ("fix, mock, pin, skip or rerun tests, lint and types", "the build, the tests and CI pass"),
    (
        "commit, push, rebase, squash, tag, revert or open a pull request",
        "we can review, merge, release or ship it",
    ),
    (
        "validate, escape, hash, encrypt, restrict or rotate keys",
        "it is secure against attackers, leaks and misuse",
    ),
    (
        "upgrade, replace, remove or pin a dependency or version",
        "it is outdated, vulnerable, unsupported or incompatible",
    ),
    (
        "write docs, comments, examples, a summary or an explanation",
        "people understand it and know how to use it",
    ),
    (
        "change the layout, style, wording or controls of the interface",
        "users can see, find, read and use it easily",
    ),
    (
        "add a flag, setting, script, container or environment variable",
        "we can run, deploy or configure it somewhere else",
    ),
    (
        "back up, export, import, convert, migrate or store data",
        "the data is kept, can be restored, shared or opened",
    ),
    (
        "add a constraint, default, format or type to the data",
        "values are wrong, missing, duplicated or inconsistent",
    ),
    ("schedule, automate or remind", "it happens on time and I do not forget"),
    ("delete or clean up files and old code", "nobody uses it and it takes up space"),
)
