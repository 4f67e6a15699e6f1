// A mock of NVIDIA's driver, which can start a GPU, copy to it and queue kernels. The kernels compute
// nothing, but for `fold`. Its streams do their work as late as they may, and freed memory is
// overwritten, so a missing wait gives wrong values. Breaking one of the driver's rules ends the
// process. The MOCK_ environment variables describe the machine.
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

static long setting(const char* name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }
static const long version = setting("MOCK_VERSION", 13000), architecture = setting("MOCK_ARCHITECTURE", 90);
static const size_t capacity = setting("MOCK_MEMORY", 1 << 30), pinnable = setting("MOCK_PINNABLE", 1 << 30);
static const bool has_pools = setting("MOCK_POOLS", 1);
// A second GPU, if there is one, shares the first one's memory and streams.
static const long second_architecture = setting("MOCK_SECOND_ARCHITECTURE", 0);
// Whether an allocation succeeds even when the card is full, as under WSL2.
static const bool spills = setting("MOCK_SPILLS", 0);
// Whether new and freed blocks are overwritten. If not, those that nothing touches take no memory.
static const bool fills = setting("MOCK_FILLS", 1);
// What a stream, a module or a graph takes of the GPU's memory. An event takes a byte.
static const size_t HANDLE_BYTES = 64 << 10;
// The function that fails once, and how many of its calls succeed before that.
static const char* const failing_call = getenv("MOCK_FAILING_CALL");
static long calls_before_failure = setting("MOCK_CALLS_BEFORE_FAILURE", 0);
enum { FULL = 2, SHUT_DOWN = 4, NO_CONTEXT = 201, WRONG_CARD = 209, NOT_READY = 600, FAULT = 719,
       UNSUPPORTED = 801, IN_CAPTURE = 900, CAPTURE_SPOILT = 901 };

#define REQUIRE(rule) if (!(rule)) fprintf(stderr, "the mock driver's %s requires " #rule "\n", __func__), abort()

using Work = std::function<void()>;
struct Module {
  int traps, folds, argument_bytes;
  size_t source_hash;
  bool is_loaded = true;
  // How many nodes of graphs name its kernel.
  size_t nodes = 0;
  char variable[16] = {};
};
using Handle = std::shared_ptr<Module>;
struct Dimensions {
  unsigned blocks[3], threads[3], shared_bytes;
};
// A launch, with a copy of its arguments where their sizes are known.
struct Launch {
  Handle module;
  Dimensions dimensions;
  std::vector<uint64_t> words;
};
// A graph or an executable. It holds either captured work, or a chain of kernel nodes.
struct Graph {
  bool is_executable = false;
  std::vector<Work> captured;
  std::vector<Launch> nodes;
  // The nodes' handles, which are never reused. An executable has those of its graph.
  std::vector<size_t> names;
  ~Graph() {
    for (Launch& node : nodes) node.module->nodes--;
  }
};
static struct Stream* running;
struct Stream : std::enable_shared_from_this<Stream> {
  std::deque<Work> work;
  size_t done = 0, trace = 0;
  Graph* capture = nullptr;
  bool is_spoilt = false, is_destroyed = false, is_capture_global = false;
  size_t end() const { return done + work.size(); }
  void run_to(size_t place) {
    while (done < place) {
      Work next = std::move(work.front());
      Stream* const waiting = std::exchange(running, this);
      work.pop_front(), done++, next(), running = waiting;
    }
  }
};
struct Event {
  std::shared_ptr<Stream> stream;
  size_t end = 0;
  void pass() const {
    if (stream) stream->run_to(end);
  }
};
enum Kind { POOL, PLAIN, PINNED };
struct Block {
  Kind kind;
  size_t bytes, number;
};

static std::mutex& lock = *new std::mutex;
static auto& streams = *new std::map<Stream*, std::shared_ptr<Stream>>;
static auto& blocks = *new std::map<void*, Block>;
static auto& spoilt = *new std::deque<void*>;
static size_t used[3], reserved, release_threshold, handles, allocations, last_bytes;
static auto& graphs = *new std::set<Graph*>;
static auto& node_names = *new std::set<size_t>;
// For tests. `Totals` in mod.rs explains the fields.
static struct Totals {
  size_t kernels, trace, nodes_built, nodes_updated, graphs;
} totals;
static int lost;
static thread_local bool has_context;
enum { GLOBAL_MODE = 0 };
static thread_local int capture_mode = GLOBAL_MODE;
// Launches of kernels and graphs are numbered from 1, so that a test can ask whether one has run.
static size_t launches;
static auto& unfinished_launches = *new std::set<size_t>;
static thread_local size_t last_launch;
#define LOCKED std::lock_guard<std::mutex> held(lock)
#define ENTERED LOCKED; if (lost) return lost; if (!has_context) return NO_CONTEXT
#define MAY_FAIL if (is_failing(__func__)) return setting("MOCK_FAILURE", UNSUPPORTED)
static bool is_failing(const char* name) { return failing_call && !strcmp(name, failing_call) && calls_before_failure-- == 0; }

// Other threads get the time to meet a driver that has shut down.
struct Shutdown {
  ~Shutdown() {
    { LOCKED; lost = SHUT_DOWN; }
    if (getenv("MOCK_COUNTS_AT_EXIT")) fprintf(stderr, "%zu kernels", totals.kernels);
    usleep(30000);
  }
};

static Stream* added() {
  auto stream = std::make_shared<Stream>();
  return (streams[stream.get()] = stream).get();
}
static Stream* const legacy = added();
static Stream* named(Stream* stream) {
  if (size_t(stream) <= 2) return legacy;
  REQUIRE(streams.count(stream) && !stream->is_destroyed);
  return stream;
}
static Stream* uncaptured(Stream* stream) {
  REQUIRE(!named(stream)->capture);
  return named(stream);
}
static int queue(Stream* stream, Work work) {
  if (stream->capture) return stream->capture->captured.push_back(work), stream->is_spoilt ? CAPTURE_SPOILT : 0;
  stream->work.push_back(work);
  if (stream->work.size() > 1024) stream->run_to(stream->done + 1);
  return 0;
}
// A thread in the default mode may not make certain calls while any stream is captured in that mode.
#define UNSAFE_IN_CAPTURE if (spoils_global_capture()) return IN_CAPTURE
static bool spoils_global_capture() {
  bool spoils = false;
  for (auto& [stream, owner] : streams)
    if (capture_mode == GLOBAL_MODE && stream->capture && stream->is_capture_global) spoils = stream->is_spoilt = true;
  return spoils;
}
static int wait_for_all() {
  int status = 0;
  for (auto& each : streams)
    if (each.second->capture) each.second->is_spoilt = true, status = IN_CAPTURE;
  if (status) return status;
  for (auto each = streams.begin(); each != streams.end();) {
    each->second->run_to(each->second->end());
    each = each->second->is_destroyed ? streams.erase(each) : ++each;
  }
  reserved = std::min(reserved, std::max(used[POOL], release_threshold));
  return lost;
}

static size_t free_bytes() { return capacity - std::min(capacity, reserved + used[PLAIN] + handles); }
static bool take_handle() { return free_bytes() >= 2 * HANDLE_BYTES && (handles += HANDLE_BYTES); }
static int allocate(void** memory, size_t bytes, Kind kind) {
  size_t room = kind == PINNED ? pinnable - used[PINNED] : free_bytes() + (kind == POOL ? reserved - used[POOL] : 0);
  if (bytes + (kind == PINNED ? 0 : HANDLE_BYTES / 2) > room && !spills) return FULL;
  *memory = memset(aligned_alloc(256, (bytes + 256) / 256 * 256), 0xAA, fills * bytes);
  blocks[*memory] = {kind, bytes, allocations}, used[kind] += bytes, allocations++, last_bytes = bytes;
  return reserved = std::max(reserved, used[POOL]), 0;
}
static void release(void* memory) {
  REQUIRE(blocks.count(memory));
  auto [kind, bytes, number] = blocks[memory];
  blocks.erase(memory), used[kind] -= bytes, spoilt.push_back(memset(memory, 0xDD, fills * bytes));
  if (spoilt.size() > 64) free(spoilt.front()), spoilt.pop_front();
}
static int release_now(void* memory) {
  int status = wait_for_all();
  return status ? status : (release(memory), 0);
}
// Numbers the launch that has just been queued. In a capture, nothing is launched yet.
static int note_launch(Stream* stream) {
  if (stream->capture) return 0;
  unfinished_launches.insert(last_launch = ++launches);
  stream->work.back() = [work = stream->work.back(), number = last_launch] { work(), unfinished_launches.erase(number); };
  return 0;
}

// Adds to the hash of all that the running stream has done. The total does not depend on how streams
// interleave.
static void trace(uint64_t value) {
  running->trace = (running->trace ^ running->trace >> 29 ^ value) * 0x9E3779B97F4A7C15 + 1;
  totals.trace += running->trace;
}
// The number of the live block that an address lies in, and the offset there, or else 0.
static uint64_t place_of(uint64_t address) {
  auto after = blocks.upper_bound((void*)address);
  if (after == blocks.begin()) return 0;
  auto& [start, block] = *--after;
  const uint64_t offset = address - uint64_t(start);
  return offset <= block.bytes ? (block.number + 1) << 40 | offset : 0;
}
// A word of an argument, without what differs from one process to the next.
static uint64_t portable(uint64_t word) {
  if (uint64_t place = place_of(word)) return place;
  // A fault report's parameter holds its address, and below that a launch's number.
  const uint64_t report = place_of(word >> 24 << 16);
  return report ? report >> 40 << 40 | word % (1 << 24) : word;
}
static Launch copied(Handle* function, Dimensions dimensions, void** arguments) {
  Launch launch{*function, dimensions};
  REQUIRE(launch.module->is_loaded);
  for (int axis = 0; axis < 3; axis++) REQUIRE(dimensions.blocks[axis] && dimensions.threads[axis]);
  for (int k = 0; k < (launch.module->folds ? 7 : 0); k++) launch.words.push_back(*(uint64_t*)arguments[k]);
  if (const int bytes = launch.module->argument_bytes) {
    launch.words.resize((bytes + 7) / 8);
    memcpy(launch.words.data(), arguments[0], bytes);
  }
  return launch;
}
static void run(const Launch& launch) {
  const auto& [module, dimensions, words] = launch;
  REQUIRE(module->is_loaded);
  if (module->traps) lost = setting("MOCK_FAULT", FAULT);
  trace(module->source_hash), trace(dimensions.shared_bytes);
  for (int axis = 0; axis < 3; axis++) trace(dimensions.blocks[axis]), trace(dimensions.threads[axis]);
  for (uint64_t word : words) trace(portable(word));
  if (module->folds) {
    enum { REPORT, VARIANT, TERM, INPUT, INPUT_LEN, STATE, STATE_LEN };
    REQUIRE(place_of(words[INPUT]) && place_of(words[STATE]));
    uint64_t& state = *(uint64_t*)words[STATE];
    state = state * 31 + words[TERM] + *(uint64_t*)words[INPUT];
  }
}
static int launch(Handle* function, Dimensions dimensions, Stream* stream, void** arguments) {
  MAY_FAIL;
  totals.kernels += !named(stream)->capture;
  int status = queue(named(stream), [launch = copied(function, dimensions, arguments)] { run(launch); });
  return status ? status : note_launch(named(stream));
}

// CUDA_KERNEL_NODE_PARAMS_v2.
struct NodeParameters {
  Handle* function;
  Dimensions dimensions;
  void **arguments, **extra, *kernel, *context;
};
static Launch node_of(const NodeParameters* given) {
  REQUIRE(given->function && given->arguments && !given->extra && !given->kernel && !given->context);
  return (*given->function)->nodes++, copied(given->function, given->dimensions, given->arguments);
}
static Graph* added(Graph* graph) { return graphs.insert(graph), graph; }
static bool is_graph(Graph* graph) { return graphs.count(graph) && !graph->is_executable; }
static bool is_executable(Graph* graph) { return graphs.count(graph) && graph->is_executable; }

extern "C" {
// For tests: how many blocks have been allocated, and the last one's size. Freed blocks, which the
// mock keeps for a while, then go back to the host's heap.
void mock_allocations(size_t* count, size_t* bytes) {
  LOCKED;
  *count = allocations, *bytes = last_bytes;
  for (; !spoilt.empty(); spoilt.pop_front()) free(spoilt.front());
}
void mock_totals(Totals* copy) { LOCKED; *copy = totals, copy->graphs = graphs.size(); }
// For tests: the state of the calling thread's last launch, which is then forgotten.
int mock_take_last_launch() {
  enum { NONE, QUEUED, FINISHED };
  LOCKED;
  const size_t number = std::exchange(last_launch, 0);
  return number == 0 ? NONE : unfinished_launches.count(number) ? QUEUED : FINISHED;
}

int cuDriverGetVersion(int* number) { return *number = version, 0; }
int cuInit(unsigned) {
  static Shutdown at_exit;
  return setting("MOCK_INIT", 0);
}
int cuGetErrorString(int, const char** text) { return *text = "mock failure", 0; }
int cuDeviceGetCount(int* count) { return *count = second_architecture ? 2 : 1, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "mock"), 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  enum { KERNEL_EXEC_TIMEOUT = 17, INTEGRATED = 18, MAJOR = 75, MINOR = 76, MEMORY_POOLS_SUPPORTED = 115 };
  enum { MULTIPROCESSORS = 16, L2_CACHE_SIZE = 38, THREADS_PER_MULTIPROCESSOR = 39, F64_RATIO = 87 };
  const long capability = device == 0 ? architecture : second_architecture;
  switch (which) {
    case KERNEL_EXEC_TIMEOUT: return *value = setting("MOCK_WATCHDOG", 0), 0;
    case INTEGRATED: return *value = setting("MOCK_INTEGRATED", 0), 0;
    case MAJOR: return *value = capability / 10, 0;
    case MINOR: return *value = capability % 10, 0;
    case MEMORY_POOLS_SUPPORTED: return *value = has_pools, 0;
    case MULTIPROCESSORS: return *value = setting("MOCK_MULTIPROCESSORS", 132), 0;
    case L2_CACHE_SIZE: return *value = 50 << 20, 0;
    case THREADS_PER_MULTIPROCESSOR: return *value = 2048, 0;
    case F64_RATIO: return *value = setting("MOCK_F64_RATIO", 2), 0;
    // The only other attribute that cupric asks for is the most shared memory.
    default: return *value = 64 << 10, 0;
  }
}
// All managed memory was allocated on the last GPU.
int cuPointerGetAttribute(int* ordinal, int which, void* address) {
  enum { DEVICE_ORDINAL = 9, INVALID_VALUE = 1 };
  REQUIRE(which == DEVICE_ORDINAL);
  return address ? *ordinal = second_architecture ? 1 : 0, 0 : INVALID_VALUE;
}
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = capacity, 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { ENTERED; return *free = free_bytes(), *total = capacity, 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &lock, 0; }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuCtxSetCurrent(void* context) { return has_context = context, 0; }
int cuCtxGetCurrent(void** context) { return *context = has_context ? &lock : nullptr, 0; }
int cuCtxSynchronize() { ENTERED; return wait_for_all(); }

int cuStreamCreate(Stream** stream, unsigned) { ENTERED; return take_handle() ? *stream = added(), 0 : FULL; }
int cuStreamDestroy_v2(Stream* stream) { ENTERED; return uncaptured(stream)->is_destroyed = true, handles -= HANDLE_BYTES, 0; }
int cuStreamQuery(Stream* stream) { ENTERED; return uncaptured(stream)->work.empty() ? 0 : NOT_READY; }
int cuStreamSynchronize(Stream* stream) { ENTERED; return uncaptured(stream)->run_to(named(stream)->end()), lost; }

int cuEventCreate(Event** event, unsigned) { ENTERED; return *event = new Event, handles++, 0; }
int cuEventDestroy_v2(Event* event) { ENTERED; return delete event, handles--, 0; }
int cuEventRecord(Event* event, Stream* stream) { ENTERED; return *event = {uncaptured(stream)->shared_from_this(), named(stream)->end()}, 0; }
int cuEventQuery(Event* event) { ENTERED; return event->stream && event->stream->done < event->end ? NOT_READY : 0; }
int cuEventSynchronize(Event* event) { ENTERED; return event->pass(), lost; }
int cuEventElapsedTime(float* milliseconds, Event*, Event*) { ENTERED; return *milliseconds = 1, 0; }
int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) { ENTERED; return queue(uncaptured(stream), [now = *event] { now.pass(); }); }

int cuMemPoolCreate(void** pool, void*) { return *pool = &reserved, has_pools ? 0 : UNSUPPORTED; }
enum { RELEASE_THRESHOLD = 4, USED_MEM_CURRENT = 7 };
int cuMemPoolSetAttribute(void* pool, int which, size_t* value) {
  LOCKED;
  REQUIRE(pool == &reserved && which == RELEASE_THRESHOLD);
  return release_threshold = *value, 0;
}
int cuMemPoolGetAttribute(size_t* pool, int which, size_t* value) { LOCKED; return *value = which == USED_MEM_CURRENT ? used[POOL] : *pool, 0; }
int cuMemPoolTrimTo(size_t* pool) { LOCKED; return *pool = used[POOL], 0; }
int cuMemAllocAsync(void** memory, size_t bytes, Stream* stream) { ENTERED; return uncaptured(stream), has_pools ? allocate(memory, bytes, POOL) : UNSUPPORTED; }
int cuMemAllocFromPoolAsync(void** memory, size_t bytes, void*, Stream* stream) { return cuMemAllocAsync(memory, bytes, stream); }
int cuMemAlloc_v2(void** memory, size_t bytes) { ENTERED; return allocate(memory, bytes, PLAIN); }
int cuMemHostAlloc(void** memory, size_t bytes) { ENTERED; return allocate(memory, bytes, PINNED); }
int cuMemFreeAsync(void* memory, Stream* stream) { ENTERED; REQUIRE(has_pools); return queue(uncaptured(stream), [=] { trace(place_of(uint64_t(memory))), release(memory); }); }
int cuMemFree_v2(void* memory) { ENTERED; return release_now(memory); }
// cuMemFreeHost is not documented to wait, though it may.
int cuMemFreeHost(void* memory) { ENTERED; return release(memory), wait_for_all(); }
int cuMemcpyAsync(void* to, void* from, size_t bytes, Stream* stream) { ENTERED; return queue(named(stream), [=] { trace(bytes), memcpy(to, from, bytes); }); }
// As with ordinary host memory, these two are over when they return.
int cuMemcpyPeerAsync(void* to, void*, void* from, void*, size_t bytes, Stream* stream) { return cuMemcpyAsync(to, from, bytes, stream); }
int cuMemPoolSetAccess(void*, const int* access, size_t) { return access[0] == 1 && access[2] == 3 ? 0 : UNSUPPORTED; }
int cuCtxEnablePeerAccess(void*, unsigned) { return 0; }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes, Stream* stream) {
  int status = cuMemcpyAsync(to, from, bytes, stream);
  return status ? status : cuStreamSynchronize(stream);
}
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes, Stream* stream) {
  return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}

// The image is from accepting_nvrtc.cpp. PTX runs on later cards too.
int cuModuleLoadData(Handle** module, const char* image) {
  ENTERED;
  int target;
  Module read;
  if (sscanf(image + 4, "%d %d %d %d %zu", &target, &read.traps, &read.folds, &read.argument_bytes, &read.source_hash) != 5) return UNSUPPORTED;
  if (image[0] == '/' ? target > architecture : target != architecture) return WRONG_CARD;
  return take_handle() ? *module = new Handle(new Module(read)), 0 : FULL;
}
int cuModuleUnload(Handle* module) {
  ENTERED;
  REQUIRE((*module)->nodes == 0);
  return (*module)->is_loaded = false, delete module, handles -= HANDLE_BYTES, wait_for_all();
}
int cuModuleGetFunction(Handle** function, Handle* module) { ENTERED; return *function = module, 0; }
int cuModuleGetGlobal_v2(void** address, size_t* bytes, Handle* module) { ENTERED; return *address = (*module)->variable, *bytes = 16, 0; }
int cuFuncGetAttribute(int* value, int which) {
  ENTERED;
  enum { MAX_THREADS_PER_BLOCK = 0, REQUIRED_CLUSTER_WIDTH = 11 };
  return *value = which == MAX_THREADS_PER_BLOCK ? 1024 : which == REQUIRED_CLUSTER_WIDTH ? setting("MOCK_CLUSTER_WIDTH", 0) : 0, 0;
}
int cuFuncSetAttribute() { ENTERED; return 0; }
int cuLaunchKernel(Handle* function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth,
                   unsigned shared_bytes, Stream* stream, void** arguments) {
  ENTERED;
  return launch(function, {{x, y, z}, {width, height, depth}, shared_bytes}, stream, arguments);
}
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle*, int threads) { ENTERED; return *blocks = 2048 / threads, 0; }
int cuLaunchCooperativeKernel(Handle* function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                              unsigned depth, unsigned shared_bytes, Stream* stream, void** arguments) {
  ENTERED;
  REQUIRE(x * y * z * width * height * depth <= 2048 * setting("MOCK_MULTIPROCESSORS", 132));
  return launch(function, {{x, y, z}, {width, height, depth}, shared_bytes}, stream, arguments);
}
// The start of CUlaunchConfig.
struct LaunchConfig {
  Dimensions dimensions;
  Stream* stream;
};
// cupric calls this only to start a kernel early.
int cuLaunchKernelEx(const LaunchConfig* config, Handle* function, void** arguments) {
  ENTERED;
  REQUIRE(architecture >= 90 && (version >= 12030 || !named(config->stream)->capture));
  return launch(function, config->dimensions, config->stream, arguments);
}

int cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }
int cuStreamBeginCapture_v2(Stream* stream, int mode) {
  ENTERED;
  uncaptured(stream)->capture = new Graph;
  return stream->is_spoilt = false, stream->is_capture_global = mode == GLOBAL_MODE, 0;
}
int cuStreamEndCapture(Stream* stream, Graph** graph) {
  ENTERED;
  *graph = named(stream)->capture, stream->capture = nullptr;
  return stream->is_spoilt ? delete *graph, *graph = nullptr, CAPTURE_SPOILT : (added(*graph), 0);
}
int cuStreamIsCapturing(Stream* stream, int* status) {
  ENTERED;
  enum { NONE, ACTIVE, INVALIDATED };
  return *status = !named(stream)->capture ? NONE : stream->is_spoilt ? INVALIDATED : ACTIVE, 0;
}
int cuGraphCreate(Graph** graph, unsigned flags) { ENTERED; MAY_FAIL; REQUIRE(flags == 0); return *graph = added(new Graph), 0; }
// Nodes that do not form a chain would be free to run in any order.
int cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* after, size_t count, const NodeParameters* parameters) {
  ENTERED;
  MAY_FAIL;
  REQUIRE(is_graph(graph) && (graph->nodes.empty() ? count == 0 : count == 1 && *after == graph->names.back()));
  graph->nodes.push_back(node_of(parameters));
  return graph->names.push_back(*node = ++totals.nodes_built), node_names.insert(*node), 0;
}
int cuGraphDestroy(Graph* graph) {
  ENTERED;
  UNSAFE_IN_CAPTURE;
  REQUIRE(is_graph(graph));
  for (size_t name : graph->names) node_names.erase(name);
  return graphs.erase(graph), delete graph, 0;
}
int cuGraphInstantiateWithFlags(Graph** made, Graph* graph, unsigned long long flags) {
  // A build may be made to last until so many kernels have been launched.
  const auto launched = [] { LOCKED; return long(totals.kernels); };
  while (launched() < setting("MOCK_KERNELS_BEFORE_BUILD", 0)) usleep(1000);
  ENTERED;
  MAY_FAIL;
  UNSAFE_IN_CAPTURE;
  REQUIRE(is_graph(graph) && flags == 0);
  if (!take_handle()) return FULL;
  for (Launch& node : graph->nodes) node.module->nodes++;
  return *made = added(new Graph(*graph)), (*made)->is_executable = true, 0;
}
// It changes only later launches. The node must still be in the graph that was instantiated.
int cuGraphExecKernelNodeSetParams_v2(Graph* graph, size_t node, const NodeParameters* parameters) {
  ENTERED;
  MAY_FAIL;
  REQUIRE(is_executable(graph) && node_names.count(node));
  const size_t place = std::find(graph->names.begin(), graph->names.end(), node) - graph->names.begin();
  REQUIRE(place < graph->nodes.size());
  graph->nodes[place].module->nodes--;
  return graph->nodes[place] = node_of(parameters), totals.nodes_updated++, 0;
}
int cuGraphExecDestroy(Graph* graph) {
  ENTERED;
  UNSAFE_IN_CAPTURE;
  REQUIRE(is_executable(graph));
  return graphs.erase(graph), delete graph, handles -= HANDLE_BYTES, 0;
}
int cuGraphLaunch(Graph* graph, Stream* stream) {
  ENTERED;
  MAY_FAIL;
  REQUIRE(is_executable(graph));
  for (Work& work : graph->captured) queue(uncaptured(stream), work);
  for (Launch& node : graph->nodes) totals.kernels++, queue(uncaptured(stream), [node] { run(node); });
  return graph->captured.empty() && graph->nodes.empty() ? 0 : note_launch(named(stream));
}
}
