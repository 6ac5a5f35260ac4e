// Neither an ordinary user nor root opens the other's handles.
// needs: root
#include <sys/prctl.h>

#include "processes.h"

constexpr uid_t NOBODY = 65534;

int main(int count, char**) {
  if (amd_differs("ipc-events")) return 0;
  if (count > 1) {
    EXPECT(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    // So it would be, had it started as that user.
    EXPECT(prctl(PR_SET_DUMPABLE, 1) == 0);
  }
  Link other = count > 1 ? Link{0} : Child("nobody");
  uint8_t* memory = upload(pattern(100, 1));
  other.send(handle_of(memory));
  other.send(handle_of(shared_event()));
  void* none;
  hipEvent_t event;
  const char* why = count > 1 ? "Permission denied" : "belongs to user 65534";
  FAILS(hipErrorInvalidDevicePointer, hipIpcOpenMemHandle(&none, other.receive<hipIpcMemHandle_t>(), LAZY));
  EXPECT(message_has(why));
  FAILS(hipErrorInvalidValue, hipIpcOpenEventHandle(&event, other.receive<hipIpcEventHandle_t>()));
  EXPECT(message_has(why));
  other.meet();
  OK(hipFree(memory));
}
