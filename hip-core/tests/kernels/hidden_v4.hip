// flags: -mcode-object-version=4
#include "hidden.h"
