format_version: 1
devices:
  sound:
    backend: reference
    rounding: single
    compile_timeout: 20
    execute_timeout: 10
    tolerances:
      - {operation: AVERAGE_POOL_2D, type: [uint8], atol: 2, reason: It rounds twice}
  faulty:
    backend: reference
    faults: [pool-divisor-counts-padding]
    skips:
      - {pattern: "*relaxed", modes: [sync], reason: It has no float16}
  rack:
    backend: nnapi
    adb: [{model: "Pixel*"}, {serial: "0123", host: rack2.example.com, port: 5038}]
    accelerator: all
    abi: arm64-v8a
    env: {ADSP_LIBRARY_PATH: /vendor/dsp}
    reboot: true
    reboot_timeout: 200
    recovery_timeout: 20
    lease_timeout: 60
    link_timeout: 10
    max_temperature: 40
    min_battery: 20
    rest_timeout: 600
  pixel-tflite:
    backend: tflite
    adb: {model: "Pixel*"}
    library: [libs/litert.aar, libtensorflowlite_c.so]
    delegate: nnapi
  board:
    backend: tflite
    delegate: libs/libvx_delegate.so
    delegate_options: {key: value}
    simulated: true
  litert-fp16:
    backend: litert
    accelerator: cpu
    precision: fp16
