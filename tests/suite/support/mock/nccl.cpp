// A mock of NCCL for the mock driver, whose memory is the host's. Messages are files in the folder MOCK_NCCL_FOLDER, so
// ranks may be threads or processes. A communicator is non-blocking: it is "in progress" until its receives have arrived.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

enum { SUCCESS = 0, INVALID_ARGUMENT = 4, INVALID_USAGE = 5, IN_PROGRESS = 7, UINT8 = 1 };

struct Id {
  char bytes[128];
};

struct Receive {
  std::string path;
  void* to;
  size_t bytes;
};

struct Comm {
  int rank, size;
  std::map<int, int> sent, received;
  std::vector<Receive> pending;
};

static thread_local int open_groups = 0;

static std::string path_of(int from, int to, int number) {
  return getenv("MOCK_NCCL_FOLDER") + ("/" + std::to_string(from) + "-" + std::to_string(to) + "-" + std::to_string(number));
}

static int check(int type, int peer, Comm* comm, void* stream) {
  if (!open_groups) return INVALID_USAGE;
  if (type != UINT8 || peer < 0 || peer >= comm->size || peer == comm->rank || !stream) return INVALID_ARGUMENT;
  static auto synchronize = (int (*)(void*))dlsym(dlopen("libcuda.so", RTLD_NOW), "cuStreamSynchronize");
  return synchronize(stream);
}

extern "C" {

const char* ncclGetErrorString(int) { return "as the mock was told to"; }
int ncclGetUniqueId(Id* id) { return memset(id, 7, sizeof *id), SUCCESS; }

int ncclCommInitRank(Comm** comm, int size, Id id, int rank) {
  if (id.bytes[0] != 7 || id.bytes[127] != 7) return INVALID_ARGUMENT;
  return *comm = new Comm{rank, size}, SUCCESS;
}

int ncclCommUserRank(Comm* comm, int* rank) { return *rank = comm->rank, SUCCESS; }
int ncclCommCount(Comm* comm, int* size) { return *size = comm->size, SUCCESS; }
int ncclCommCuDevice(Comm*, int* ordinal) { return *ordinal = 0, SUCCESS; }
int ncclCommAbort(Comm* comm) { return delete comm, SUCCESS; }
int ncclGroupStart() { return ++open_groups, SUCCESS; }
int ncclGroupEnd() { return open_groups-- ? IN_PROGRESS : INVALID_USAGE; }

int ncclSend(const void* from, size_t bytes, int type, int peer, Comm* comm, void* stream) {
  if (int status = check(type, peer, comm, stream)) return status;
  const std::string path = path_of(comm->rank, peer, comm->sent[peer]++), draft = path + ".draft";
  FILE* file = fopen(draft.c_str(), "w");
  fwrite(from, 1, bytes, file);
  fclose(file);
  return rename(draft.c_str(), path.c_str());
}

int ncclRecv(void* to, size_t bytes, int type, int peer, Comm* comm, void* stream) {
  if (int status = check(type, peer, comm, stream)) return status;
  comm->pending.push_back({path_of(peer, comm->rank, comm->received[peer]++), to, bytes});
  return SUCCESS;
}

int ncclCommGetAsyncError(Comm* comm, int* state) {
  for (; !comm->pending.empty(); comm->pending.pop_back()) {
    const Receive& receive = comm->pending.back();
    FILE* file = fopen(receive.path.c_str(), "r");
    if (!file) return *state = IN_PROGRESS, SUCCESS;
    const bool fits = fread(receive.to, 1, receive.bytes, file) == receive.bytes && fgetc(file) == EOF;
    fclose(file);
    if (!fits) return *state = INVALID_USAGE, SUCCESS;
  }
  return *state = SUCCESS, SUCCESS;
}
}
