#pragma once

#include "feedline/variable.h"
#include "tensor/tensor.h"

/// The variable's own items, to update in place. They are copied first if anyone else holds them.
fl_status fl_variable_edit(fl_variable *variable, void **items);

/// Refuses a type that cannot be assigned to `variable`.
fl_status fl_variable_check_value(const fl_variable *variable, const fl_type *type);
