"""Clean samples of the files that users type or save."""

TABLES = {
    "fill": """\
file,label,group
images/000.png,45.5,mon
images/001.png,31-40,mon
images/002.png,no_bin,tue
images/003.png,45,tue
""",
    "size": """\
file,d80,passing_3.15,passing_8,pieces_mm
images/000.png,12.5,20,60.5,
images/001.png,14,15.5,55,
images/002.png,,,,12.5 30 18
""",
    "defect": """\
file,label
images/000.png,ok
images/001.png,hair-line crack
images/002.png,Röstfleck
""",
    "sort": """\
file,label
images/000.png,no_part
images/001.png,hex-bolt M8
images/002.png,unknown
""",
}

DEVICE = """\
device:
  id: press-3
  site: plant-a
  data_dir: data/perch
cameras:
  Hall: {driver: simulated, scene: hall}
  photos:
    driver: folder
    path: frames/new
    loop: true
stations:
  Left-Bin:
    title: Copper, left  # free text
    task: fill
    method: backbone
    camera: Hall
    every: 1.5s
    trigger: timer
    region: [[119, 88], [502, 88], [500, 497], [31, 497]]
    nearly_full_pct: 80
  belt:
    task: size
    camera: photos
    every: 2s
    mm_per_px: 0.6
    basis: volume
    sieves_mm: [8, 11.2, 16]
mqtt:
  url: "mqtt://127.0.0.1:1883"
  username: press
  password: Hunter2
console:
  listen: 127.0.0.1:8080
modbus:
  listen: 127.0.0.1:5020
context:
  topics: {Order: plant/order}
"""

LENS = """\
kind: lens
format: 1
size: [640, 480]
focal_px: [500.5, 501.5]
centre_px: [320.0, 240.0]
distortion: [-0.2, 0.05, 0.0, 0.0, 0.0]
rms_px: 0.25
views_used: 12
"""

SCALE = """\
kind: scale
format: 1
size: [640, 480]
points:
- [10.0, 10.0, 0.0, 0.0]
- [610.5, 10.0, 300.0, 0.0]
"""

FLEET = """\
format: 1
host: fleet.example.com
unit_port: 8883
certificate_life: 365d
share_group: Ab12
behind_proxy: false
tls_cert: tls/fleet.pem
"""

BATCH = """\
site: plant-a
carry: stick/requests
console:
  listen: 127.0.0.1:8080
mqtt:
  url: mqtts://broker.example.com:8883
  heartbeat: 5min
  retain: false
"""
