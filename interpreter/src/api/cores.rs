//! How many of a device's cores are worth a thread.

/// More threads than this seldom help a phone, which then runs hot.
const MOST_THREADS: usize = 4;

/// The threads to use when a program asks for an accelerator and gets the CPU: one for each big core,
/// up to four.
pub fn accelerator_threads() -> usize {
    let available = std::thread::available_parallelism().map_or(1, usize::from);
    big_cores().unwrap_or(available).min(available).clamp(1, MOST_THREADS)
}

#[cfg(not(target_vendor = "apple"))]
fn big_cores() -> Option<usize> {
    // Older kernels give only clock rates, which differ less between cores than their speeds do.
    const MEASURES: [(&str, f64); 2] = [("cpu_capacity", 0.6), ("cpufreq/cpuinfo_max_freq", 0.85)];
    MEASURES.iter().find_map(|&(file, little_share)| {
        let read = |cpu| std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/{file}")).ok();
        let speeds: Vec<u32> = (0..).map_while(|cpu| read(cpu)?.trim().parse().ok()).collect();
        count_big(&speeds, little_share)
    })
}

/// The slowest cores are little if they have less than `little_share` of the fastest one's speed.
#[cfg(not(target_vendor = "apple"))]
fn count_big(speeds: &[u32], little_share: f64) -> Option<usize> {
    let slowest = *speeds.iter().min()?;
    let fastest = *speeds.iter().max()?;
    let has_little = f64::from(slowest) < little_share * f64::from(fastest);
    Some(speeds.iter().filter(|&&speed| !has_little || speed > slowest).count())
}

#[cfg(target_vendor = "apple")]
#[allow(unsafe_code)]
fn big_cores() -> Option<usize> {
    let mut count = 0u32;
    let mut size = size_of_val(&count);
    let name = c"hw.perflevel0.physicalcpu".as_ptr();
    // SAFETY: the name is terminated, and `size` is the result's.
    let status =
        unsafe { libc::sysctlbyname(name, (&raw mut count).cast(), &mut size, std::ptr::null_mut(), 0) };
    (status == 0).then_some(count as usize)
}

#[cfg(all(test, not(target_vendor = "apple")))]
mod tests {
    use super::count_big;

    #[test]
    fn only_a_much_slower_cluster_is_left_out() {
        assert_eq!(count_big(&[160, 160, 160, 160, 498, 498, 1024, 1024], 0.6), Some(4));
        assert_eq!(count_big(&[380, 380, 380, 380, 380, 380, 1024, 1024], 0.6), Some(2));
        assert_eq!(count_big(&[790, 790, 790, 1024], 0.6), Some(4));
        assert_eq!(count_big(&[1024; 3], 0.6), Some(3));
        assert_eq!(count_big(&[], 0.6), None);
    }
}
