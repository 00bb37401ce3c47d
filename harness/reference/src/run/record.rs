//! A run's durable record and transcript, and the one way in which a run ends.

use std::collections::BTreeSet;
use std::time::Duration;

use failshut_core::{Claim, Outcome, Status, Swap, World};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, catch, parse};
use crate::json::json;
use crate::run_row::{RUNS, Row, is_cancelled};
use crate::settings::LEASE;

const TRANSCRIPTS: &str = "transcripts";

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Transcript {
    status: Option<Status>,
    failure: Option<String>,
    /// The responses that the model has been shown, and those that it has yet to see.
    pub shown: Vec<String>,
    pub unseen: Vec<String>,
    pub call_ids: BTreeSet<String>,
}

/// A run that is stored as running, and is this process's to end.
pub struct Record {
    id: String,
    /// The row as it was claimed. Only a cancel may have changed it since.
    row: String,
}

impl Record {
    pub async fn claim(world: &World, id: &str) -> Result<Self> {
        Self::take(world, id, None).await?.ok_or(Error::Replayed)
    }

    pub async fn resume(world: &World, id: &str) -> Result<(Self, Transcript)> {
        // Read first: a run that failed without its transcript would store an empty one over it.
        let transcript = Transcript::load(world, id).await?;
        let row = catch(world.table(RUNS).get(id)).await.map_err(Error::storage)?;
        let is_parked =
            |row: &&str| parse::<Row>("a run", row).is_ok_and(|row| row.status.is_parked());
        let parked = row.as_deref().filter(is_parked).ok_or(Error::Replayed)?;
        let record = Self::take(world, id, Some(parked)).await?;
        Ok((record.ok_or(Error::storage(Error::RecordGone))?, transcript))
    }

    /// Fails the run of a process that has died. No caller waits to be told of a failed write, so
    /// then the run stays as it is, for the next try.
    pub async fn fail_lapsed(world: &World, id: &str, row: &str) -> Result<()> {
        let record = Self { id: id.into(), row: row.into() };
        let lapsed = Err(Error::TimedOut("the run's process"));
        let mut transcript = Some(Transcript::load(world, id).await?);
        record.persist(world, &mut transcript, Status::Failed, &lapsed).await?;
        match record.finalise(world, transcript, lapsed).await {
            Err(error @ Error::Storage(_)) => Err(error),
            _ => Ok(()),
        }
    }

    async fn take(world: &World, id: &str, expected: Option<&str>) -> Result<Option<Self>> {
        let row = json(&Row { status: Status::Running, lease_until: world.now() + LEASE });
        let swap =
            catch(world.table(RUNS).swap(id, expected, &row)).await.map_err(Error::storage)?;
        Ok((swap == Swap::Written).then(|| Self { id: id.into(), row }))
    }

    /// Transcript, then status, then event: nothing is published before it is durable.
    pub async fn finalise(
        self,
        world: &World,
        mut transcript: Option<Transcript>,
        mut ending: Result<Outcome>,
    ) -> Result<Outcome> {
        if let Err(error) = self.persist(world, &mut transcript, status_of(&ending), &ending).await
        {
            ending = Err(error);
        }
        let mut status = status_of(&ending);
        let row = json(&Row { status, lease_until: Duration::ZERO });
        match catch(world.table(RUNS).swap(&self.id, Some(&self.row), &row))
            .await
            .map_err(Error::storage)?
        {
            Swap::Written => {}
            Swap::Conflict(Some(row)) if is_cancelled(&row) => {
                // A cancel that was committed first wins, but hides no error that must escape.
                status = Status::Cancelled;
                if !matches!(ending, Err(Error::Storage(_) | Error::Contract(_))) {
                    ending = Ok(Outcome::Cancelled);
                }
                ending = self.persist(world, &mut transcript, status, &ending).await.and(ending);
            }
            Swap::Conflict(_) => return Err(Error::storage(Error::RecordGone)),
        }
        if !status.is_parked() {
            // An observer that throws changes nothing.
            let _ = catch(publish(world, status)).await;
        }
        ending
    }

    async fn persist(
        &self,
        world: &World,
        transcript: &mut Option<Transcript>,
        status: Status,
        ending: &Result<Outcome>,
    ) -> Result<()> {
        let Some(transcript) = transcript else { return Ok(()) };
        transcript.status = Some(status);
        transcript.failure = ending.as_ref().err().map(Error::to_string);
        catch(world.table(TRANSCRIPTS).put(&self.id, &json(transcript)))
            .await
            .map_err(Error::storage)
    }
}

impl Transcript {
    async fn load(world: &World, id: &str) -> Result<Self> {
        let text = catch(world.table(TRANSCRIPTS).get(id)).await.map_err(Error::storage)?;
        parse("a transcript", text.as_deref().unwrap_or("{}"))
    }
}

fn status_of(ending: &Result<Outcome>) -> Status {
    ending.as_ref().map_or(Status::Failed, Outcome::status)
}

async fn publish(world: &World, status: Status) -> Result<()> {
    world.claim(Claim::Ended(status));
    Ok(world.point("observer").await?)
}
