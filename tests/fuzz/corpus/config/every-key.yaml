name: library
pre_command: make deps
pre_command_when: lockfile
env_files: [.env, .env.local]
infra: {compose_file: compose.yaml}
tunnel:
  enabled: false
  local_port: 15432
  remote_host: db.internal
  remote_port: 5432
  ssh_host: me@gate
  keepalive_interval: 10
  keepalive_max: 2
  reconnect_cooldown: 20
services:
  db: {port: 5432, critical: true, hide_logs: true}
  search: {port: 9200, remote: {ssh: gate, host: search.internal, port: 9200}}
  migrate: {command: ./migrate, oneshot: true, depends_on: [db]}
  api:
    command: ./serve
    dir: api
    port: 8000
    health: http://localhost:8000/live
    ready: {http: /ready, status: 204, timeout: 3}
    ready_log: '\<listening on [0-9]+'
    depends_on: {migrate: completed_successfully, search: started}
    env: {DB_PORT: 5432, MODE: dev}
    enabled: true
    autostart: true
    restart: on_failure
    max_restarts: 3
    start_timeout: 30
    lock_file: .lock
    health_timeout: 1
    failure_threshold: 2
    on_unhealthy: restart
    max_memory: 1.5G
    memory_warn: 512M
    on_memory_max: notify
    watch: ["**/*.py"]
    open_key: a
profiles: {backend: [api]}
actions:
  - key: x
    label: Reset
    command: ./reset
    confirm: Drop every table?
    pause_services: [api]
    open_tunnel: true
    session: false
    platform: ios
agents:
  control: deny
  start_service: allow
  stop_service: deny
  restart_service: {allow: [api]}
  run_action: {deny: [Reset]}
