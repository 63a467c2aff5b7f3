//! The attributes of entities and the parameters of shots and collisions, each with the Rust type of its values.

use simfed_pdus::dis::{
    CollisionType, DetonationResult, EntityId, EntityType, Force, Fuse, Marking, VariableParameter, Warhead,
};

use super::values::*;
use crate::motion::Kinematics;

/// Defines the modules `attribute` and `typed`, whose types are those that the calling module has in scope.
macro_rules! names {
    ($($constant:ident = $name:literal: $type:ty,)*) => {
        /// The ids of the attributes and parameters.
        pub mod attribute {
            $(
                #[doc = concat!("`", $name, "`.")]
                pub const $constant: crate::schema::AttributeId = super::typed::$constant.id;
            )*
        }

        /// The attributes and parameters as Rust values.
        pub mod typed {
            use super::*;

            $(
                #[doc = concat!("`", $name, "`.")]
                pub const $constant: crate::rpr::Typed<$type> = crate::rpr::Typed::new($name);
            )*
        }

        #[test]
        fn every_rust_type_agrees_with_the_schema() {
            $(crate::rpr::names::check_against_the_schema($name, |bytes| {
                Ok(typed::$constant.encode(&typed::$constant.decode(bytes)?))
            });)*
        }
    };
}
pub(crate) use names;

names! {
    // HLAobjectRoot
    PRIVILEGE_TO_DELETE = "HLAprivilegeToDeleteObject": (),
    // BaseEntity
    ENTITY_TYPE = "EntityType": EntityType,
    ENTITY_IDENTIFIER = "EntityIdentifier": EntityId,
    IS_PART_OF = "IsPartOf": IsPartOf,
    SPATIAL = "Spatial": Kinematics,
    RELATIVE_SPATIAL = "RelativeSpatial": Kinematics,
    // EnvironmentalEntity
    OPACITY_CODE = "OpacityCode": Opacity,
    // PhysicalEntity
    ACOUSTIC_SIGNATURE_INDEX = "AcousticSignatureIndex": i16,
    ALTERNATE_ENTITY_TYPE = "AlternateEntityType": EntityType,
    ARTICULATED_PARAMETERS_ARRAY = "ArticulatedParametersArray": Vec<VariableParameter>,
    CAMOUFLAGE_TYPE = "CamouflageType": Camouflage,
    DAMAGE_STATE = "DamageState": DamageStatus,
    ENGINE_SMOKE_ON = "EngineSmokeOn": bool,
    FIRE_POWER_DISABLED = "FirePowerDisabled": bool,
    FLAMES_PRESENT = "FlamesPresent": bool,
    FORCE_IDENTIFIER = "ForceIdentifier": Force,
    HAS_AMMUNITION_SUPPLY_CAP = "HasAmmunitionSupplyCap": bool,
    HAS_FUEL_SUPPLY_CAP = "HasFuelSupplyCap": bool,
    HAS_RECOVERY_CAP = "HasRecoveryCap": bool,
    HAS_REPAIR_CAP = "HasRepairCap": bool,
    IMMOBILIZED = "Immobilized": bool,
    INFRARED_SIGNATURE_INDEX = "InfraredSignatureIndex": i16,
    IS_CONCEALED = "IsConcealed": bool,
    LIVE_ENTITY_MEASURED_SPEED = "LiveEntityMeasuredSpeed": u16,
    MARKING = "Marking": Marking,
    POWER_PLANT_ON = "PowerPlantOn": bool,
    PROPULSION_SYSTEMS_DATA = "PropulsionSystemsData": Vec<Propulsion>,
    RADAR_CROSS_SECTION_SIGNATURE_INDEX = "RadarCrossSectionSignatureIndex": i16,
    SMOKE_PLUME_PRESENT = "SmokePlumePresent": bool,
    TENT_DEPLOYED = "TentDeployed": bool,
    TRAILING_EFFECTS_CODE = "TrailingEffectsCode": TrailingEffects,
    VECTORING_NOZZLE_SYSTEM_DATA = "VectoringNozzleSystemData": Vec<VectoringNozzle>,
    // Platform
    AFTERBURNER_ON = "AfterburnerOn": bool,
    ANTI_COLLISION_LIGHTS_ON = "AntiCollisionLightsOn": bool,
    BLACK_OUT_BRAKE_LIGHTS_ON = "BlackOutBrakeLightsOn": bool,
    BLACK_OUT_LIGHTS_ON = "BlackOutLightsOn": bool,
    BRAKE_LIGHTS_ON = "BrakeLightsOn": bool,
    FORMATION_LIGHTS_ON = "FormationLightsOn": bool,
    HATCH_STATE = "HatchState": HatchState,
    HEAD_LIGHTS_ON = "HeadLightsOn": bool,
    INTERIOR_LIGHTS_ON = "InteriorLightsOn": bool,
    LANDING_LIGHTS_ON = "LandingLightsOn": bool,
    LAUNCHER_RAISED = "LauncherRaised": bool,
    NAVIGATION_LIGHTS_ON = "NavigationLightsOn": bool,
    RAMP_DEPLOYED = "RampDeployed": bool,
    RUNNING_LIGHTS_ON = "RunningLightsOn": bool,
    SPOT_LIGHTS_ON = "SpotLightsOn": bool,
    TAIL_LIGHTS_ON = "TailLightsOn": bool,
    // Lifeform
    FLASH_LIGHTS_ON = "FlashLightsOn": bool,
    STANCE_CODE = "StanceCode": Stance,
    PRIMARY_WEAPON_STATE = "PrimaryWeaponState": WeaponState,
    SECONDARY_WEAPON_STATE = "SecondaryWeaponState": WeaponState,
    COMPLIANCE_STATE = "ComplianceState": Compliance,
    // CulturalFeature
    EXTERNAL_LIGHTS_ON = "ExternalLightsOn": bool,
    INTERNAL_HEAT_SOURCE_ON = "InternalHeatSourceOn": bool,
    INTERNAL_LIGHTS_ON = "InternalLightsOn": bool,
    // Munition
    LAUNCHER_FLASH_PRESENT = "LauncherFlashPresent": bool,
    // Sensor
    ANTENNA_RAISED = "AntennaRaised": bool,
    BLACKOUT_LIGHTS_ON = "BlackoutLightsOn": bool,
    LIGHTS_ON = "LightsOn": bool,
    MISSION_KILL = "MissionKill": bool,
    // WeaponFire
    EVENT_IDENTIFIER = "EventIdentifier": EventIdentifier,
    FIRE_CONTROL_SOLUTION_RANGE = "FireControlSolutionRange": f32,
    FIRE_MISSION_INDEX = "FireMissionIndex": u32,
    FIRING_LOCATION = "FiringLocation": [f64; 3],
    FIRING_OBJECT_IDENTIFIER = "FiringObjectIdentifier": String,
    FUSE_TYPE = "FuseType": Fuse,
    INITIAL_VELOCITY_VECTOR = "InitialVelocityVector": [f32; 3],
    MUNITION_OBJECT_IDENTIFIER = "MunitionObjectIdentifier": String,
    MUNITION_TYPE = "MunitionType": EntityType,
    QUANTITY_FIRED = "QuantityFired": u16,
    RATE_OF_FIRE = "RateOfFire": u16,
    TARGET_OBJECT_IDENTIFIER = "TargetObjectIdentifier": String,
    WARHEAD_TYPE = "WarheadType": Warhead,
    // MunitionDetonation
    ARTICULATED_PART_DATA = "ArticulatedPartData": Vec<VariableParameter>,
    DETONATION_LOCATION = "DetonationLocation": [f64; 3],
    DETONATION_RESULT_CODE = "DetonationResultCode": DetonationResult,
    FINAL_VELOCITY_VECTOR = "FinalVelocityVector": [f32; 3],
    RELATIVE_DETONATION_LOCATION = "RelativeDetonationLocation": [f32; 3],
    // Collision
    COLLIDING_OBJECT_IDENTIFIER = "CollidingObjectIdentifier": String,
    ISSUING_OBJECT_MASS = "IssuingObjectMass": f32,
    ISSUING_OBJECT_VELOCITY_VECTOR = "IssuingObjectVelocityVector": [f32; 3],
    COLLISION_TYPE = "CollisionType": CollisionType,
    COLLISION_LOCATION = "CollisionLocation": [f32; 3],
    ISSUING_OBJECT_IDENTIFIER = "IssuingObjectIdentifier": String,
    // DIS_PDU: the value is the PDU's bytes, with nothing before or after them.
    PDU = "PDU": Vec<u8>,
}

/// `recode` decodes a value as its Rust type, and encodes it again.
#[cfg(test)]
pub(crate) fn check_against_the_schema(name: &str, recode: fn(&[u8]) -> Result<Vec<u8>, crate::schema::ValueError>) {
    let (schema, mut random) = (crate::schema::Schema::builtin(), fastrand::Rng::with_seed(1));
    let attribute = schema.classes().find_map(|class| class.attribute(name)).unwrap();
    let (plainest, mut accepted) = (schema.default_value(attribute).unwrap(), 0);
    let mut byte = || if random.u8(..3) == 0 { random.u8(..10) } else { 0 };
    let inputs = (0..90).cycle().take(1800).map(|length| (0..length).map(|_| byte()).collect::<Vec<u8>>());
    for ours in inputs.chain([plainest]).filter_map(|input| recode(&input).ok()) {
        let json = schema.to_json(attribute, &ours).unwrap_or_else(|error| panic!("{error} in {ours:?}"));
        assert_eq!(schema.from_json(attribute, &json).unwrap(), ours, "{name}");
        accepted += 1;
    }
    assert!(accepted > 0, "{name}");
}
