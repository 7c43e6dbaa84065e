"""All that is Dagster's: resources, IO managers, assets, jobs and sensors."""
