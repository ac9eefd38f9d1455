atlas_SOURCES += src/cli/listen.c
