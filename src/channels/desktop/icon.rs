//! Draws the tray's icon, a pause sign on a disc, so that no icon theme has to have it.

use ksni::Icon;

/// Hosts pick the nearest of these sizes.
const SIZES: [u8; 3] = [22, 32, 64];

pub const CALM: [u8; 3] = [0x7a, 0x86, 0x94];
pub const URGENT: [u8; 3] = [0xf0, 0x7c, 0x00];

/// The icon in `colour`, at each size.
pub fn icons(colour: [u8; 3]) -> Vec<Icon> {
    let draw = |size: u8| {
        let pixels = (0..size).flat_map(|y| (0..size).flat_map(move |x| pixel(x, y, size, colour)));
        Icon {
            width: size.into(),
            height: size.into(),
            data: pixels.collect(),
        }
    };
    SIZES.map(draw).into()
}

/// Alpha, red, green and blue.
fn pixel(x: u8, y: u8, size: u8, colour: [u8; 3]) -> [u8; 4] {
    let size = f32::from(size);
    let from_centre = |position: u8| ((f32::from(position) + 0.5) / size - 0.5).abs();
    let (x, y) = (from_centre(x), from_centre(y));
    // How much of the pixel a shape covers, given how far inside its edge the centre is.
    let cover = |depth: f32| (depth * size + 0.5).clamp(0.0, 1.0);
    let disc = cover(0.46 - (x * x + y * y).sqrt());
    let bars = cover((0.065 - (x - 0.125).abs()).min(0.22 - y));
    let [red, green, blue] = colour.map(|part| part + (f32::from(u8::MAX - part) * bars) as u8);
    [(disc * 255.0) as u8, red, green, blue]
}
