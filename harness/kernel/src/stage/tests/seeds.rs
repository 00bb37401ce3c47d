//! The plans that seeds draw.

use super::*;

/// Comes to a few sites a few times each, in either order.
fn seeded(case: &Case, is_reversed: bool) -> Record {
    let mut stage = stage_of(case, &Capabilities::ALL);
    let mut sites =
        [("p", SiteKind::Point), ("gate", SiteKind::Wire), ("t:read", SiteKind::RowRead)];
    if is_reversed {
        sites.reverse();
    }
    for (site, kind) in sites.into_iter().flat_map(|site| [site; 4]) {
        stage.visit(site, kind, A, |_| true);
    }
    stage.finish()
}

#[test]
fn a_seed_draws_the_same_plan_in_any_order_and_that_plan_replays() {
    let scenario = scenario(CALLS, "faults = ['throws', 'split']");
    let mut totals = [0; 4];
    for seed in 0..400 {
        let case = Case::seeded(&scenario, seed);
        let (record, mut reversed) = (seeded(&case, false), seeded(&case, true).plan.faults);
        reversed.sort_by_key(|fault| record.plan.faults.iter().position(|other| other == fault));
        assert_eq!(
            (&record.plan.faults, record.plan.schedule, record.missed.len()),
            (&reversed, seed as u32, 0)
        );
        assert_eq!(
            seeded(&Case::planned(&scenario, record.plan.clone()), false).events.len(),
            record.events.len()
        );
        let (faults, delays) = (&record.plan.faults, &record.plan.delays);
        let lasting = faults.iter().filter(|fault| fault.lasting).count();
        let counts = [faults.len(), lasting, delays.len(), usize::from(faults.is_empty())];
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    // Pinned, since a change to the case that a seed gives belongs in the changelog.
    assert_eq!(totals, [339, 53, 539, 258]);
}

#[test]
fn a_seed_is_known_to_draw_a_fault_just_when_its_case_has_one() {
    let scenario = scenario(CALLS, "faults = ['error@p', 'panic@q']");
    let play = |case: Case| {
        let mut stage = stage_of(&case, &Capabilities::ALL);
        point(&mut stage, "p", A);
        stage.finish()
    };
    let sites = play(Case::control(&scenario)).reached;
    let fires = |seed| !play(Case::seeded(&scenario, seed)).plan.faults.is_empty();
    let drawn = |seed| draws_a_fault(&scenario, seed, &[&sites[0]]);
    assert!((0..200).all(|seed| drawn(seed) == fires(seed)) && (0..200).any(fires));
}
