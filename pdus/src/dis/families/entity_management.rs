//! The Entity Management family: aggregates, groups, parts and ownership.

use nom::Parser;

use crate::dis::datums::variable_datums;
use crate::dis::wire::*;
use crate::dis::*;

layout! {
    /// A unit that stands for several entities or smaller units.
    AggregateState {
        aggregate_id: EntityId,
        force: Force,
        state: Aggregation,
        aggregate_type: AggregateType,
        formation: Formation,
        marking: AggregateMarking,
        dimensions: [f32; 3],
        orientation: [f32; 3],
        center_of_mass: [f64; 3],
        velocity: [f32; 3],
    } => {
        [aggregate_count: u16 = aggregates.len()]
        [entity_count: u16 = entities.len()]
        [silent_aggregate_count: u16 = silent_aggregates.len()]
        [silent_entity_count: u16 = silent_entities.len()]
        /// The members that send their own state.
        aggregates: Vec<EntityId> = list(aggregate_count),
        entities: Vec<EntityId> = list(entity_count),
        padding: Fill<4> = Fill::read,
        /// The members that do not.
        silent_aggregates: Vec<SilentAggregates> = list(silent_aggregate_count),
        silent_entities: Vec<SilentEntities> = list(silent_entity_count),
        [datum_count: u32 = datums.len().saturating_add(*missing_datums as usize)]
        datums: Vec<VariableDatum> = |input| datums_that_fit(input, datum_count),
    } + {
        /// How many more datums were counted than the PDU's length holds. The start of the next is in `trailing`.
        missing_datums: u32 = datum_count - datums.len() as u32,
    }

    /// Entities of one type in an aggregate.
    SilentEntities {
        count: u16,
        [appearance_count: u16 = appearances.len()]
        entity_type: EntityType,
    } => {
        appearances: Vec<Appearance> = list(appearance_count),
    }

    /// The states of similar entities, relative to one point.
    IsGroupOf {
        group_id: EntityId,
        category: GroupCategory,
        [member_count: u8 = members.len()]
        padding: Padding<4>,
        /// In radians.
        latitude: f64,
        longitude: f64,
    } => {
        members: Vec<GroupMember> = |input| group_members(input, category, member_count),
    } ! {
        members: [false, true].iter().any(|&wide| members.iter().all(|member| member.suits((category.0, wide))))
            => "must be of the group's category",
    }

    /// Offers or asks for the ownership of an entity.
    TransferOwnership {
        originating_id: EntityId,
        receiving_id: EntityId,
        request_id: u32,
        reliability: Reliability,
        transfer_type: TransferType,
        entity_id: EntityId,
    } => {
        [set_count: u32 = sets.len()]
        sets: Vec<RecordSet> = list(set_count),
    }

    /// Asks the receiving entity to become a part of the originating one.
    IsPartOf {
        originating_id: EntityId,
        receiving_id: EntityId,
        nature: PartNature,
        position: PartPosition,
        part_location: [f32; 3],
        station_name: StationName,
        station_number: u16,
        part_type: EntityType,
    }
}

/// Some senders leave part of the member lists out of the PDU's length, which cuts off its last datums. The aggregate
/// itself is whole all the same.
fn datums_that_fit(input: Input<'_>, count: u32) -> Parsed<'_, Vec<VariableDatum>> {
    variable_datums(input, count).or_else(|_| Ok(while_whole(input, count as usize)))
}

/// Members of an unknown category share the rest of the PDU equally, and each needs at least a byte.
fn group_members(input: Input<'_>, category: GroupCategory, count: u8) -> Parsed<'_, Vec<GroupMember>> {
    let share = input.rest.len().checked_div(count.into()).unwrap_or(0).max(1);
    let tag = (category.0, share == WideLogisticsVehicle::SIZE);
    nom::multi::count(|input| GroupMember::read_as(tag, share, input), count.into()).parse(input)
}

choice! {
    /// One member of a group, by the group's category and whether each member takes 17 bytes.
    GroupMember by (u8, bool) {
        (1, _) => Vehicle(GroupedVehicle),
        (2, _) => EnhancedVehicle(EnhancedVehicle),
        (3, _) => Soldier(GroupedSoldier),
        (4, _) => EnhancedSoldier(EnhancedSoldier),
        (5, _) => RotorWing(GroupedRotorWing),
        (6, _) => EnhancedRotorWing(EnhancedRotorWing),
        (7, _) => FixedWing(GroupedFixedWing),
        (8, _) => EnhancedFixedWing(EnhancedFixedWing),
        (9, false) => LogisticsVehicle(GroupedLogisticsVehicle),
        (9, true) => WideLogisticsVehicle(WideLogisticsVehicle),
    }
}

record! {
    /// Smaller units of one type in an aggregate.
    SilentAggregates {
        count: u16,
        padding: Padding<2>,
        aggregate_type: AggregateType,
    }

    /// What every member of a group has.
    MemberState {
        /// The last number of the entity's id.
        entity: u16,
        /// From the group's reference point, in metres.
        offset: [i16; 3],
        appearance: Appearance,
        /// In units of 25 mrad.
        orientation: [i8; 3],
    }

    /// Where a turret and its gun, or a head, point.
    Aim {
        azimuth: i8,
        elevation: i8,
        azimuth_rate: i8,
        elevation_rate: i8,
    }

    /// The consumables of a vehicle or an aircraft.
    Stores {
        fuel: u8,
        maintenance: u8,
        primary_ammunition: u8,
        secondary_ammunition: u8,
    }

    /// A ground combat vehicle in a group.
    GroupedVehicle {
        state: MemberState,
        speed: i8,
        turret: Aim,
    }

    /// A [`GroupedVehicle`] with its stores.
    EnhancedVehicle {
        basic: GroupedVehicle,
        stores: Stores,
    }

    /// A soldier in a group.
    GroupedSoldier {
        state: MemberState,
        speed: i8,
        head: Aim,
    }

    /// A [`GroupedSoldier`] with supplies.
    EnhancedSoldier {
        basic: GroupedSoldier,
        water: u8,
        rest: u8,
        primary_ammunition: u8,
        secondary_ammunition: u8,
    }

    /// An aeroplane in a group.
    GroupedFixedWing {
        state: MemberState,
        fuel: u8,
        horizontal_deviation: i8,
        vertical_deviation: i8,
        speed: i16,
    }

    /// A [`GroupedFixedWing`] with its stores.
    EnhancedFixedWing {
        basic: GroupedFixedWing,
        stores: Stores,
    }

    /// A helicopter in a group.
    GroupedRotorWing {
        flight: GroupedFixedWing,
        turret: Aim,
    }

    /// A [`GroupedRotorWing`] with its stores.
    EnhancedRotorWing {
        basic: GroupedRotorWing,
        stores: Stores,
    }

    /// A supply vehicle in a group.
    GroupedLogisticsVehicle {
        state: MemberState,
        speed: i8,
    }

    /// A [`GroupedLogisticsVehicle`] as SISO-REF-010 lists it, with a speed of 16 bits that leaves it unaligned.
    WideLogisticsVehicle {
        state: MemberState,
        speed: i16,
    }
}
