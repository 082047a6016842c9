"""What to do about each reason why a reading is not `ok`."""

CURES = {
    "dark": "Too dark. Add light, open the iris, or lengthen the exposure.",
    "overexposed": "Too bright. Close the iris, or shorten the exposure.",
    "blurred": "Blurred. Clean the lens, and turn the focus ring until the sharpness peaks.",
    "blocked": "Something covers the lens, or the view has no detail.",
    "moved": "The camera has moved. Aim it as before, or redraw the region and confirm the view.",
    "other_view": "The camera or the region is not the one that the scale or the model was made "
    "with. Make them again or, if all is right, confirm the view.",
    "frozen": "The camera keeps sending one picture. Switch it off and on.",
    "no_frame": "The camera gives no picture. Check its cable and its settings.",
    "unreadable": "A photo in the camera's folder is damaged.",
    "no_model": "It has no model yet, and keeps photos for you to label.",
    "bad_region": "The region reaches outside the picture. Draw it again.",
    "stalled": "Measuring took too long. See the daemon's log.",
    "failed": "A fault in Perch. See the daemon's log.",
}
