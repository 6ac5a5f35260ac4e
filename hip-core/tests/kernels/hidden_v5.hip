// flags: -mcode-object-version=5
#include "hidden.h"
