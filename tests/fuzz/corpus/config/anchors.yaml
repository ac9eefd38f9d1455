name: anchors
x-base: &base
  restart: always
  env: &env {A: !!str 1}
services:
  one:
    <<: *base
    command: >
      sleep
      9
  two: {<<: [*base], command: "a\tb", env: {<<: *env, B: }}
