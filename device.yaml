# An example that runs as it stands, on simulated cameras:
#   perch check --config device.yaml
#   perch run --config device.yaml --cycles 3
# Every key is in docs/keys.md. Paths are relative to this file.

device:
  id: press-3            # names are letters, digits, - and _
  site: plant-a
  data_dir: data         # on a real device: /var/lib/perch

cameras:
  hall: {driver: simulated, scene: hall}
  conveyor: {driver: simulated, scene: belt}
  # photos: {driver: folder, path: frames, loop: true}

stations:
  left-bin:
    title: Copper, left  # free text
    task: fill
    camera: hall
    every: 5s            # 200ms, 10s, 5min, 1h
    # Four corners in pixels, clockwise from the top left. Only this part is measured and kept.
    region: [[119, 88], [502, 88], [500, 497], [31, 497]]
    # Until it has a model, a station stores photos to label, and its readings say no_model.
    # model: copper.perch
    nearly_full_pct: 80

  belt:
    task: size
    camera: conveyor
    every: 2s
    region: [[12, 100], [1012, 100], [1012, 540], [12, 540]]
    mm_per_px: 1.0

# Without this section Perch only stores its records, and sends them once a broker is named.
# mqtt:
#   url: mqtts://broker.example.com:8883
#   ca_file: tls/ca.pem
#   cert_file: tls/press-3.pem
#   key_file: tls/press-3.key

# The technician's page. `perch password` makes its login; `perch provision` does both, with HTTPS.
# console:
#   listen: 127.0.0.1:8443

# Lets a fleet push signed models and settings. `perch provision` writes the root key on enrolment.
# fleet:
#   root_key: ...          # 64 hex digits, from `perch fleet init`
#   tags: [copper]
#   upload_photos: false   # only the device itself can allow this
