#include "atlas/reader/log_calls.h"
