// Points the ORC library to the time zone files that it needs.
#pragma once

namespace bergy::data {

/// Call before reading or writing ORC timestamps. The ORC library needs a zone file even for GMT. If the
/// folder that it would look in has none, this sets TZDIR to the one installed with it, or the system's.
void find_orc_time_zones();

}  // namespace bergy::data
