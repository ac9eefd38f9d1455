libatlas_a_SOURCES += \
	src/logs/ascii.c \
	src/logs/assemble.c \
	src/logs/mask.c \
	src/logs/pairs.c \
	src/logs/secret_name.c \
	src/logs/secrets.c \
	src/logs/shapes.c
