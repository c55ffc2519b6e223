# The devices that `harness run --device NAME` knows. docs/devices.md lists every key.
# `reference` and `tflite` are built in. Relative paths on this host are relative to this file.
format_version: 1

devices:
  # NNAPI on a phone, through the native runner.
  pixel:
    backend: nnapi
    adb: {model: "Pixel*"}  # or `serial`; `host` and `port` name a remote adb server
    accelerator: auto  # the only driver of type accelerator; or its name; or `all`, for a column each

  # Any one attached phone, with a column for each of its drivers.
  phone:
    backend: nnapi
    adb: {}
    accelerator: all

  # Simulated: the reference with a fault that real drivers have shown.
  faulty:
    backend: reference
    faults: [pool-divisor-counts-padding]

  # An Android build of the runner on this host, against AOSP's sample runtime. See docs/testing.md.
  # emulated:
  #   backend: nnapi
  #   abi: arm64-v8a
  #   launcher: [qemu-aarch64, -L, sysroot]
  #   library: neuralnetworks_sample_sl_driver_prebuilt.so
  #   accelerator: nnapi-sample_sl
