// Makes the real drivers fail, or pose as a poorer device. $MEDDLE names what to do, and is read at each call:
//
//   no_device    the drivers have none
//   no_memory    allocations fail
//   lost         the device is lost: a wait fails after the work is done
//   least        the limits are the least that the specification allows, or for OpenCL that the kernels take
//   no_barriers  Vulkan's barriers are dropped, which its validation must notice
//   races        OpenCL's are, which Oclgrind must notice
//
// The names of OpenCL's kernels are appended to the file $MEDDLER_KERNELS.
#pragma once

struct Counts {
  int submissions = 0;  // each with its wait
  int copies = 0;       // between host and device; for Vulkan, as they are recorded
  int allocations = 0;
  int builds_from_source = 0;  // for Vulkan, pipelines that were made with no saved data
};

Counts& meddler_counts();
