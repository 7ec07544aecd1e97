# Deploys one home's flows to a process work pool on any Prefect server. See docs/running.md#many-agents.
# Reads INTRUSIVE_HOME, INTRUSIVE_AGENT (a name for this home) and INTRUSIVE_POOL from the environment.
name: intrusive-thoughts

# Refuses an unset variable, and a name that another home has.
build:
  - tasks.deploying.claim_name:
      id: home

# The flows are installed where the worker runs, so there is no code to fetch. This checks that the home is there too.
pull:
  - tasks.deploying.enter_home:
      root: "{{ home.root }}"
      home_id: "{{ home.home_id }}"

definitions:
  work_pool: &work_pool
    name: "{{ $INTRUSIVE_POOL }}"
    job_variables:
      env:
        INTRUSIVE_HOME: "{{ home.root }}"
        INTRUSIVE_HOME_ID: "{{ home.home_id }}"
        # A project there with its own tasks.py or storage/ would stand in for ours.
        PYTHONPATH: ""

deployments:
  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.morning.morning_ritual
    work_pool: *work_pool
    # Each ritual moves this to the home's own time and zone.
    schedules:
      - cron: "0 7 * * *"
        timezone: UTC

  # The ritual creates the runs of these two.
  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.sessions.pop_in
    work_pool: *work_pool

  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.sessions.night_workshop
    work_pool: *work_pool

  # Each ritual moves these three to just before the home's night.
  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.scout.scout
    work_pool: *work_pool
    schedules:
      - cron: "32 1 * * *"
        timezone: UTC

  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.consolidation.consolidation
    work_pool: *work_pool
    schedules:
      - cron: "2 2 * * *"
        timezone: UTC

  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.evolution.evolution
    work_pool: *work_pool
    schedules:
      - cron: "7 2 * * *"
        timezone: UTC

  # Also the home's heartbeat, and it keeps the runs in line with the plan.
  - name: "{{ $INTRUSIVE_AGENT }}"
    entrypoint: flows.health.health
    work_pool: *work_pool
    schedules:
      - cron: "41 * * * *"
        timezone: UTC
