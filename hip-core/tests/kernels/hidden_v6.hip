// flags: -mcode-object-version=6
#include "hidden.h"
