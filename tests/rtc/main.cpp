// The clients of libhiprtc, as one program. Its argument names the part to run.
#include "calls.h"
#include "links.h"
#include "prelude.h"

int main(int, char** argv) {
  std::string part = argv[1];
  if (part == "calls") compiles_and_runs(), logs_say_what_is_wrong(), options_count(), bad_arguments_are_refused();
  else if (part == "links") bitcode_links(), bad_links_are_refused();
  else if (part == "prelude") the_language_works(), mathematics_agrees_with_the_host();
  else if (part == "extras") amds_extras_work();
  else if (part == "no_prelude") the_source_can_include_hip_itself();
  else if (part == "printf") prints();
  else if (part == "advice") the_log_says_what_to_install();
  else return 2;
}
