#pragma once

#include "ops/op.h"

/// Refuses a name that is no activation.
fl_status fl_check_activation(const char *name);
fl_value fl_activate(fl_builder *builder, const char *name, fl_value x);
