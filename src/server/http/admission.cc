#include "server/http/admission.h"

namespace bergy::server {

Admission::Ticket::Ticket(Admission& admission) : admission_(admission) {
  std::unique_lock lock(admission_.mutex_);
  is_admitted_ = admission_.left_.wait_for(lock, admission_.limits_.longest_wait,
                                           [&] { return admission_.working_ < admission_.limits_.at_once; });
  if (is_admitted_) ++admission_.working_;
}

Admission::Ticket::~Ticket() {
  if (!is_admitted_) return;
  const std::scoped_lock lock(admission_.mutex_);
  --admission_.working_;
  admission_.left_.notify_one();
}

}  // namespace bergy::server
